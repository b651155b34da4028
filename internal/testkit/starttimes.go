package testkit

import (
	"fmt"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/sink"
)

// CheckStartTimes tests the start times of a cumulative output, so that the agent and the receiver are held to the same
// rules. open starts the output with a configuration, and returns a function that collects once.
func CheckStartTimes(t *testing.T, open func(*testing.T, collect.Config) (collectOnce func() sink.Export)) {
	const sent = "port.io mlx5_0 transmit" // It is four times port_xmit_data, which is 1000 at first.
	start := func(t *testing.T, fromZero bool) (*Kernel, func() sink.Export) {
		k := NewKernel()
		k.AddEveryFile()
		config := collect.DefaultConfig()
		config.Kernel = k
		config.ReadTimeout = time.Minute
		config.CountFromZero = fromZero
		return k, open(t, config)
	}

	t.Run("a total since boot starts at its first point", func(t *testing.T) {
		_, collectOnce := start(t, false)
		exports := []sink.Export{collectOnce(), collectOnce()}
		for _, query := range []string{sent, "sdp.send_size"} {
			first := TimesOf(t, exports[0], query)
			second := TimesOf(t, exports[1], query)
			if first.Start != first.End || second.Start != first.Start || second.End <= first.End {
				t.Errorf("%s: %v, then %v", query, first, second)
			}
		}
	})

	t.Run("a count from zero starts before its first point", func(t *testing.T) {
		_, collectOnce := start(t, true)
		first := TimesOf(t, collectOnce(), sent)
		second := TimesOf(t, collectOnce(), sent)
		if first.Start == 0 || first.Start >= first.End || second.Start != first.Start {
			t.Errorf("%v, then %v", first, second)
		}
	})

	t.Run("a device comes back with low values", func(t *testing.T) {
		k, collectOnce := start(t, false)
		before := collectOnce()
		k.Remove(DeviceDir("mlx5_0"))
		Points(collectOnce().Points).Want(t, sent+" -> none")
		k.AddMLX5("mlx5_0")
		k.Put(PortDir("mlx5_0"), "counters/port_xmit_data 5")
		after := collectOnce()
		Points(after.Points).Want(t, sent+" -> 20")
		if TimesOf(t, after, sent).Start <= TimesOf(t, before, sent).End {
			t.Errorf("%v, then %v", TimesOf(t, before, sent), TimesOf(t, after, sent))
		}
	})

	t.Run("a total passes 63 bits", func(t *testing.T) {
		const bits = "port.phy.received_bits"
		k, collectOnce := start(t, false)
		setBits := k.AddPortThatCountsBits()
		setBits(1<<63 - 100)
		before := collectOnce()
		Points(before.Points).Want(t, bits+" -> 9223372036854775708")
		setBits(1<<63 + 200)
		after := collectOnce()
		Points(after.Points).Want(t, bits+" -> 300")
		if TimesOf(t, after, bits).Start <= TimesOf(t, before, bits).Start {
			t.Errorf("%v, then %v", TimesOf(t, before, bits), TimesOf(t, after, bits))
		}
	})
}

// AddPortThatCountsBits adds a RoCE port, and returns a function that sets how many bits it has received.
func (k *Kernel) AddPortThatCountsBits() (setBits func(uint64)) {
	k.AddDevice("bnxt_re0", "bnxt_en", "counters/port_rcv_data 1")
	k.AddNetlink("bnxt_re0", 1, "eth0", "")
	return func(bits uint64) { k.Sockets.Ethtool.Set("eth0", Value(Counters(fmt.Sprint("rx_bits ", bits)))) }
}
