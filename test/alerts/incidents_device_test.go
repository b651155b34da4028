//go:build pipeline

package alerts

import "github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"

func (p *port) plugModule(celsius float64) {
	module := transceivertest.Healthy(transceivertest.CMIS)
	module.Temperature.Values[0] = celsius
	p.host.PlugModule(p.netdev, module.Memory())
}

func withModule(h *host) {
	h.config.Optics = true
	h.port(0).plugModule(45)
}

func deviceIncidents() []incident {
	overheat := func(h *host) { h.port(0).putDevice("device/hwmon/hwmon0/temp1_input 109000") }
	hang := func(h *host) { h.port(0).hang() }
	missing := func(at int) alert {
		card := onDevice(0).with(labels{"rdma_device_pci_address": "0000:01:00.0"})
		return alert{name: "RDMADeviceMissing", severity: critical, on: card, at: at, says: "Its ports that were up within a day: 1."}
	}
	return []incident{{
		name: "an adapter overheats, and then its firmware gives up and its link goes",
		script: script{
			15: overheat,
			19: func(h *host) {
				h.port(0).values[firmwareErrors]++
				h.port(0).isHealthy = false
				h.port(0).loseLink()
			},
		},
		want: []alert{{name: "RDMAOverheating", severity: critical, on: onDevice(0).byCheck("temperature", "failed"), at: 16, says: "It is at 109 °C."}},
	}, {
		name:   "an adapter overheats, with the essential preset",
		setUp:  essential,
		script: script{15: overheat},
		want: []alert{{
			name: "RDMAOverheating", severity: critical, on: onDevice(0).byCheck("temperature", "failed"), at: 16, says: "The temperature is not exported.",
		}},
	}, {
		name:     "a module passes its alarm limit, and cools down again",
		hardware: roce,
		setUp:    withModule,
		script:   script{15: func(h *host) { h.port(0).plugModule(83) }, 30: withModule},
		want: []alert{{
			name: "RDMAOverheating", severity: critical, on: onPort(0).byCheck("temperature", "failed"), at: 16, says: "It is at 83 °C.", endsBy: 45,
		}},
	}, {
		name:     "a module passes its warning limit",
		hardware: roce,
		setUp:    withModule,
		script:   script{15: func(h *host) { h.port(0).plugModule(73) }},
		want:     []alert{{name: "RDMAOverheating", severity: warning, on: onPort(0).byCheck("temperature", "warning"), at: 16, says: "It is at 73 °C."}},
	}, {
		name: "firmware reports ill health",
		script: script{15: func(h *host) {
			h.port(0).values[firmwareErrors]++
			h.port(0).isHealthy = false
		}},
		want: []alert{{name: "RDMAFirmwareUnhealthy", severity: critical, on: onDevice(0), at: 16, says: "Errors in 10 minutes: 1."}},
	}, {
		name: "firmware crashes and recovers between two collections",
		script: script{15: func(h *host) {
			h.port(0).values[firmwareErrors]++
			h.port(0).countLostLink()
		}},
		want: []alert{{
			name: "RDMAFirmwareUnhealthy", severity: critical, on: onDevice(0), at: 16, says: "Errors in 10 minutes: 1.", endsBy: 36,
		}},
	}, {
		name: "an adapter hovers at its limit, and its port is down",
		script: repeat(12, 3, script{0: overheat, 2: func(h *host) { h.port(0).putDevice("device/hwmon/hwmon0/temp1_input 103000") }}).
			and(15, func(h *host) { h.port(0).loseLink() }),
		want: []alert{{name: "RDMAOverheating", severity: critical, on: onDevice(0).byCheck("temperature", "failed"), at: 13, says: "It is at 109 °C."}},
	}, {
		name:  "firmware hangs, and a virtual function with it",
		setUp: (*host).addVirtualFunction,
		script: script{15: func(h *host) {
			hang(h)
			h.port(2).hang()
		}},
		want: []alert{{
			name: "RDMADeviceUnresponsive", severity: critical, on: onDevice(0).byCheck("unresponsive", "failed"),
			at: 17, says: "Its values are up to 7m 0s old.",
		}},
	}, {
		name:     "firmware hangs, with the essential preset and expected ports",
		hardware: hardware{cards: 2, ethernet: true},
		setUp: func(h *host) {
			essential(h)
			h.config.Expected.Ports = 2
		},
		script: script{15: hang},
		want: []alert{{
			name: "RDMADeviceUnresponsive", severity: critical, on: onDevice(0).byCheck("unresponsive", "failed"),
			at: 17, says: "The age of its values is not known.",
		}},
	}, {
		name:     "a card loses its link and falls off the bus, where its ports are expected",
		hardware: twoCards,
		setUp:    func(h *host) { h.config.Expected.Ports = 2 },
		script: script{
			14: func(h *host) { h.port(0).loseLink() },
			15: func(h *host) {
				h.port(0).vanish()
				h.port(1).vanish()
			},
		},
		want: []alert{missing(18)},
	}, {
		name: "a host's only card falls off the bus",
		script: script{15: func(h *host) {
			h.port(0).vanish()
			h.port(1).vanish()
		}},
		want: []alert{missing(18)},
	}, {
		name:     "the first of two cards is gone after a reboot, and the other gets its names",
		hardware: twoCards,
		script: script{15: (*host).powerOff, 18: func(h *host) {
			h.port(0).vanish()
			h.port(1).vanish()
			h.port(2).rename("mlx5_0")
			h.port(3).rename("mlx5_1")
			h.startAgent()
		}},
		want: []alert{missing(21)},
	}, {
		name:     "a PCIe link has half of its lanes, so the port pauses its switch",
		hardware: roce,
		setUp: func(h *host) {
			h.port(0).setPCIe("current", 32, 8)
			h.port(0).perMinute[microsecondsPausing] = 20e6
		},
		want: []alert{{name: "RDMAPCIeDegraded", severity: warning, on: onDevice(0), at: 10, says: "It has 50% of its bandwidth."}},
	}, {
		name: "a card sits in a slot of an older generation",
		setUp: func(h *host) {
			h.port(0).setPCIe("current", 16, 16)
			h.port(0).setPCIe("../max", 16, 16)
		},
	}}
}
