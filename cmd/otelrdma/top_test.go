package main

import (
	"strings"
	"testing"
)

func TestViewFlag(t *testing.T) {
	frame := func(words string) result {
		return run(t, strings.Fields(words+" -n 1 --interval 10ms --read-timeout 1m")...)
	}
	frame("top --demo --view jobs").want(t, 0, "JOB OR POD", "trainer")
	frame("OTELRDMA_VIEW=Pods top --demo").want(t, 0, "JOB OR POD")
	frame("top --demo --view checks --expected-speed 400G").want(t, 0, "port_speed: reseat")
	frame("top --demo --view ports --per-cpu").want(t, 0, "SPEED")
	frame("top --demo --view cpus").want(t, 0, "RDS SENT")
	frame("top --demo --view job").want(t, exitUsage, "--view", "ports, jobs, checks or cpus")

	// The view switches owners on, unless the user says otherwise.
	frame("top --view jobs --root "+t.TempDir()).want(t, 0, "No process is known")
	frame("top --view jobs --owners=false --root "+t.TempDir()).want(t, 0, "Owners are off")
}
