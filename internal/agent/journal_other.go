//go:build !linux

package agent

import "io"

func isJournal(io.Writer) bool { return false }
