// Package demo holds the built-in recording, which the flag --demo plays. "make demo-recording" makes it in the lab.
package demo

import (
	"bytes"
	_ "embed"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/recording"
)

//go:embed demo.otelrdma
var file []byte

// Provenance says what in the recording is real.
const Provenance = "recorded in QEMU: all drivers but SDP are real; mlx5 runs on a model of its firmware; its values and SDP's are made up"

// Use makes config play the recording in a loop, and switches on the options whose data the recording has.
func Use(config *collect.Config) error {
	r, err := recording.Read(bytes.NewReader(file))
	if err != nil {
		return err
	}
	config.Kernel = r.Play(true)
	config.EBPF = true
	config.RDSPeers = true
	config.Owners = true
	config.Optics = true
	return nil
}
