package testkit

import (
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/transceiver"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
)

// PlugModule puts a module into the port of a netdev, in place of the one that is there.
func (k *Kernel) PlugModule(netdev string, memory *transceivertest.Memory) {
	module, err := transceiver.Read(func(r transceiver.Range) ([]byte, error) {
		return memory.Read(r.Address, r.Page, r.Offset, r.Length), nil
	})
	answer := Value(module)
	if err != nil {
		answer = recording.Failure[transceiver.Module](err)
	}
	Answers[transceiver.Module](k, "module").Set(netdev, answer)
}

func (k *Kernel) addFullOptics() {
	module := transceivertest.Healthy(transceivertest.SFF8636)
	module.Vendor = "secret vendor"
	module.Model = "secret model"
	module.Serial = "secret serial"
	k.PlugModule("secret_eth", module.Memory())
}
