//go:build !linux

package host

import "errors"

// Live is the running kernel. Only Linux has one, so no question is ever asked of it here.
type Live struct{}

// LinkTarget is never called.
func (*Live) LinkTarget(string) (string, error) { return "", errors.ErrUnsupported }

// List is never called.
func (*Live) List(string) ([]Entry, error) { return nil, errors.ErrUnsupported }

// OpenDirectory returns a Tree.
func OpenDirectory(root string) Kernel { return Tree{Root: root} }

func descriptorLimit() int64 { return 0 }

func runningRelease() string { return "" }

func readProcess(*Live, uint32, Process) (Process, error) { return Process{}, errors.ErrUnsupported }

func listNamespaces(*Live, All, []Namespace) ([]Namespace, error) { return nil, errors.ErrUnsupported }

// Descriptor is an open file of the running kernel.
type Descriptor int

func (Descriptor) readOnce([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
func (Descriptor) close()                          {}
