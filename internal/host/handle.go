package host

// Handle is embedded in readers.Host. It lets this module reach the Host behind that public type without
// giving the type an exported field or method.
type Handle struct{ host *Host }

func (h *Handle) self() *Handle { return h }

// Public is *readers.Host, which this package cannot import.
type Public interface{ self() *Handle }

// Of returns the Host behind a *readers.Host.
func Of(public Public) *Host { return public.self().host }

// Bind makes a new *readers.Host stand for h, and returns it.
func Bind[P Public](public P, h *Host) P {
	public.self().host = h
	return public
}
