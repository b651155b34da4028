package observe

// Handle is embedded in instrument.Instrumentation. It lets other packages of this module reach the Registration behind
// that public type, without adding an exported field or method to it.
type Handle struct{ registration *Registration }

func (h *Handle) self() *Handle { return h }

// Public stands for *instrument.Instrumentation, which this package cannot import.
type Public interface{ self() *Handle }

// Of returns the Registration behind an *instrument.Instrumentation.
func Of(public Public) *Registration { return public.self().registration }

// Bind makes a new *instrument.Instrumentation stand for r, and returns it.
func Bind[P Public](public P, r *Registration) P {
	public.self().registration = r
	return public
}
