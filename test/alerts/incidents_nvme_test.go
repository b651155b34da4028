//go:build pipeline

package alerts

import (
	"fmt"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

const nvmeSubsystem = "nqn.2026-01.org.example:scratch"

func nvmeTarget(path int) string { return fmt.Sprint("192.0.2.", 10+path) }

// connectNVMe makes a controller for a path. Path 0 runs over the first card, and path 1 over the second.
func connectNVMe(h *host, controller string, path int) {
	h.AddNVMe(controller, nvmeSubsystem, "traddr="+nvmeTarget(path)+",trsvcid=4420")
	h.SetNVMeTraffic(controller, controller+"n1", 10, 20)
	h.Put(testkit.NVMeDir(controller), controller+"n1/ana_state optimized")
	h.SetNVMeConnections(h.port(2*path).index, "192.0.2.1", nvmeTarget(path)+":4420")
}

func withOneNVMePath(h *host) { connectNVMe(h, "nvme0", 0) }

func withTwoNVMePaths(h *host) {
	connectNVMe(h, "nvme0", 0)
	connectNVMe(h, "nvme1", 1)
}

// setFirstNVMePath changes files of the controller nvme0.
func setFirstNVMePath(files ...string) func(*host) {
	return func(h *host) { h.Put(testkit.NVMeDir("nvme0"), files...) }
}

func removeFirstNVMePath(h *host) { h.Remove(testkit.NVMeDir("nvme0")) }

// firstNVMePathDown is the alert for a path that drops at minute 15.
func firstNVMePathDown(severity string, left int) alert {
	return firstNVMePathDownAt(17, severity, left)
}

func firstNVMePathDownAt(minute int, severity string, left int) alert {
	return alert{
		name: "NVMePathDown", severity: severity, at: minute, says: fmt.Sprintf("Paths that %s has left: %d.", nvmeSubsystem, left),
		on: labels{"rdma_nvme_subsystem": nvmeSubsystem, "rdma_nvme_controller": "nvme0", "server_address": nvmeTarget(0)},
	}
}

func nvmeIncidents() []incident {
	drop := setFirstNVMePath("state connecting")
	return []incident{{
		name:     "one of two NVMe paths drops, and returns",
		hardware: twoCards,
		setUp:    withTwoNVMePaths,
		script:   script{15: drop, 24: setFirstNVMePath("state live")},
		want:     []alert{firstNVMePathDown(warning, 1).endingBy(28)},
	}, {
		name:   "the only NVMe path drops, and the agent restarts meanwhile",
		setUp:  withOneNVMePath,
		script: script{15: drop, 20: (*host).restartAgent, 24: setFirstNVMePath("state live")},
		want:   []alert{firstNVMePathDown(critical, 0).endingBy(28)},
	}, {
		name:   "the kernel gives up the only NVMe path",
		setUp:  withOneNVMePath,
		script: script{15: drop, 25: removeFirstNVMePath},
		want:   []alert{firstNVMePathDown(critical, 0)},
	}, {
		name:   "an NVMe path that was given up is connected again under another number",
		setUp:  withOneNVMePath,
		script: script{15: drop, 25: removeFirstNVMePath, 35: func(h *host) { connectNVMe(h, "nvme3", 0) }},
		want:   []alert{firstNVMePathDown(critical, 0).endingBy(39)},
	}, {
		name:     "a cable is pulled under an NVMe path, and the agent restarts meanwhile",
		hardware: twoCards,
		setUp:    withTwoNVMePaths,
		script: script{
			15: func(h *host) {
				h.port(0).loseLink()
				drop(h)
			},
			22: (*host).restartAgent,
		},
		want: []alert{portDown(0, 19)},
	}, {
		name:     "the kernel gives up an NVMe path while its cable is out, and the cable is put back",
		hardware: twoCards,
		setUp:    withTwoNVMePaths,
		script: script{
			5: func(h *host) {
				h.port(0).loseLink()
				drop(h)
			},
			15: removeFirstNVMePath,
			20: func(h *host) { h.port(0).bringUp(400) },
		},
		want: []alert{portDown(0, 9).endingBy(31), firstNVMePathDownAt(22, warning, 1)},
	}, {
		name:   "an NVMe target grants no access",
		setUp:  withOneNVMePath,
		script: script{15: setFirstNVMePath("nvme0n1/ana_state inaccessible")},
		want: []alert{{
			name: "RDMACheckFailing", severity: critical, on: onPort(0).byCheck("nvme_access", "failed"),
			at: 25, says: "rdma_check_failing is 1, with the status failed.",
		}},
	}, {
		name:     "an NVMe path is on standby, is reset, and is disconnected on purpose",
		hardware: twoCards,
		setUp:    withTwoNVMePaths,
		script: script{
			2:  setFirstNVMePath("nvme0n1/ana_state inaccessible"),
			20: setFirstNVMePath("state resetting"),
			21: setFirstNVMePath("state deleting"),
			25: removeFirstNVMePath,
		},
	}}
}
