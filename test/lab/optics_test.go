//go:build lab

package lab

import (
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
	"github.com/otelrdma/otelrdma/test/guest"
)

const moduleMetrics = "rdma.port.module.*"

func startOptics(t *testing.T) *library {
	return startLibrary(t, instrument.WithOptics(), instrument.WithMetrics(moduleMetrics))
}

// moduleReads returns the firmware commands of so many reads of up to 48 bytes of a module (port.c of the driver).
func moduleReads(count int) guest.Commands { return guest.Commands{"PMLP": count, "MCIA": count} }

// ethtoolModule is the output of "ethtool -m", by the label of each line.
type ethtoolModule map[string]string

func readEthtoolModule(t *testing.T, netdev string) ethtoolModule {
	shown := ethtoolModule{}
	for line := range strings.Lines(guest.Sh(t, "ethtool -m %s", netdev)) {
		label, value, _ := strings.Cut(line, ":")
		shown[strings.TrimSpace(label)] = strings.TrimSpace(value)
	}
	return shown
}

// want checks that ethtool has one line whose label matches, and that its number is that of a point.
// ethtool prints at least two decimals of degrees, volts, milliwatts and milliamperes.
func (shown ethtoolModule) want(t *testing.T, label string, points testkit.Points, query string) {
	t.Helper()
	matches := regexp.MustCompile("^(" + label + ")$")
	var values []string
	for have, value := range shown {
		if matches.MatchString(have) {
			values = append(values, value)
		}
	}
	if len(values) != 1 {
		t.Fatalf("ethtool has %d lines for %q: %q", len(values), label, shown)
	}
	words := strings.Fields(values[0])
	want, err := strconv.ParseFloat(words[0], 64)
	guest.Must(t, err)
	got, err := strconv.ParseFloat(points.One(t, query).Value(), 64)
	guest.Must(t, err)
	if strings.HasPrefix(words[1], "m") {
		got *= 1000
	}
	if math.Abs(got-want) > 0.001 || want == 0 {
		t.Errorf("%s is %v, and ethtool shows %s", query, got, values[0])
	}
}

// wantAll compares every reading and limit of a module with so many lanes, and checks that there is no other point.
func (shown ethtoolModule) wantAll(t *testing.T, points testkit.Points, lanes int) {
	t.Helper()
	shown.want(t, "Module temperature", points, "port.module.temperature")
	shown.want(t, "Module voltage", points, "port.module.voltage")
	for lane := range lanes {
		channel := ""
		if lanes > 1 {
			channel = fmt.Sprintf(` ?\(Channel %d\)`, lane+1)
		}
		shown.want(t, "Laser (tx )?bias current"+channel, points, lines("port.module.bias lane=%d", lane))
		shown.want(t, "(Laser output|Transmit avg optical) power"+channel, points, lines("port.module.power transmit lane=%d", lane))
		shown.want(t, "(Receiver|Rcvr) signal [a-zA-Z ]*"+channel, points, lines("port.module.power receive lane=%d", lane))
	}
	sensors := map[string]string{
		"Module temperature": "temperature.limit", "Module voltage": "voltage.limit", "Laser bias current": "bias.limit",
		"Laser output power": "power.limit transmit", "Laser rx power": "power.limit receive",
	}
	limits := map[string]string{"high alarm": "high.critical", "high warning": "high.degraded", "low warning": "low.degraded", "low alarm": "low.critical"}
	for sensor, metric := range sensors {
		for limit, limitType := range limits {
			shown.want(t, sensor+" "+limit+" threshold", points, "port.module."+metric+" "+limitType)
		}
	}
	info := points.One(t, "port.module.info mlx5_0 eth0")
	if got, want := info.Attribute("hw.vendor")+"/"+info.Attribute("hw.model")+"/"+info.Attribute("hw.serial_number"),
		shown["Vendor name"]+"/"+shown["Vendor PN"]+"/"+shown["Vendor SN"]; got != want {
		t.Errorf("the module is %s, and ethtool shows %s", got, want)
	}
	if got, want := len(points.Select(moduleMetrics)), 3+3*lanes+len(sensors)*len(limits); got != want {
		t.Errorf("%d points, want %d:\n%s", got, want, points)
	}
}

func TestOpticsAgreeWithEthtoolAndClearNoFlag(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	sfp := transceivertest.Healthy(transceivertest.SFF8472)
	// ethtool leaves out the higher terms of the receive power's polynomial, so this one is a line.
	external := sfp.Memory()
	external.Set(0, 92, 0x58)
	external.Set(transceivertest.Diagnostics, 68, 0x40, 0, 0, 0, 0x42, 0xc8, 0, 0) // 2 times the count, plus 100
	external.SetWords(transceivertest.Diagnostics, 76, 512, 10, 384, -20, 256, 512, 256, -300)

	for _, c := range []struct {
		name         string
		memory       *transceivertest.Memory
		lanes, reads int
	}{
		{"SFF-8472", sfp.Memory(), 1, 5},
		{"SFF-8472 with external calibration", external, 1, 6},
		{"SFF-8636", transceivertest.Healthy(transceivertest.SFF8636).Memory(), 4, 7},
		{"CMIS", transceivertest.Healthy(transceivertest.CMIS).Memory(), 8, 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			port.PlugModule(c.memory)
			port.Set("knob.latched_reads=0")
			l := startOptics(t)
			wantCost(t, port, l, roceState, moduleReads(c.reads))
			port.ClearCommands()
			points := l.points()
			if reads := port.Commands()["MCIA"]; reads != 0 {
				t.Errorf("a steady collection has read the module %d times", reads)
			}
			if reads := port.Get("knob.latched_reads"); reads != 0 {
				t.Errorf("%d reads have cleared flags", reads)
			}
			readEthtoolModule(t, port.Netdev()).wantAll(t, points, c.lanes)
			if port.Get("knob.latched_reads") == 0 {
				t.Error("the model has not noticed that ethtool reads the flags")
			}
			l.log.Want(t)
		})
	}
}

func TestOpticsLeaveAnEmptyCageAlone(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	// Until then operstate may still say "down", which is taken below for the sign that the cable has gone.
	guest.WaitUntilQuiet(port)
	l := startOptics(t)
	l.want("port.module.info cxmodel -> 1")
	log := guest.OpenKernelLog(t)
	wantNotAsked := func(l *library) {
		t.Helper()
		port.ClearCommands()
		l.want("port.module.* -> none")
		l.log.Want(t)
		if reads := port.Commands()["MCIA"]; reads != 0 || log.Logged("mlx5") {
			t.Errorf("the empty cage was asked %d times, or the driver has logged something", reads)
		}
	}
	port.UnplugModule()
	guest.Until(t, "the netdev is down", func() bool { return guest.ReadFile(t, "/sys/class/net/eth0/operstate") == "down" })
	wantNotAsked(l)
	guest.SetNetdevUp(t, "eth0", false)
	wantNotAsked(startOptics(t))

	// Where the firmware gives no reason, the cage has to be asked. Its silence is no failure.
	port.Set("pddr.monitor_opcode=0")
	guest.SetNetdevUp(t, "eth0", true)
	unexplained := startOptics(t)
	wantCost(t, port, unexplained, roceState, linkDownReason, moduleReads(1))
	unexplained.want("port.module.* -> none")
	unexplained.log.Want(t)

	module := transceivertest.Healthy(transceivertest.CMIS)
	module.Temperature.Values[0] = 85.5
	port.PlugModule(module.Memory())
	setLink(t, port, true)
	l.want("port.module.temperature -> 85.5", "port.module.info cxmodel -> none")
	l.log.Want(t)
}

func TestOpticsNeedTheirCapabilityAndAreRedacted(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2)
	module := transceivertest.Healthy(transceivertest.SFF8636)
	card.Ports[0].PlugModule(module.Memory())
	const flags = " --optics --metrics " + moduleMetrics + " --read-timeout 20s"
	asNobody := func(arguments string, capabilities ...uintptr) string {
		command := exec.Command("otelrdma", strings.Fields(arguments)...)
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}, AmbientCaps: capabilities}
		output, _ := command.CombinedOutput()
		return string(output)
	}
	if output := asNobody("show" + flags); strings.Count(output, "optics need CAP_NET_ADMIN") != 1 || strings.Contains(output, module.Serial) {
		t.Errorf("without the capability:\n%s", output)
	}
	wantText(t, asNobody("show"+flags, unix.CAP_NET_ADMIN), module.Serial)

	file := t.TempDir() + "/redacted"
	guest.Sh(t, "otelrdma record -n 1 --redact %s %s", flags, file)
	content := guest.Sh(t, "zcat <%s", file)
	for _, secret := range []string{module.Vendor, module.Model, module.Serial} {
		if strings.Contains(content, secret) {
			t.Errorf("%q is in the redacted recording", secret)
		}
	}
	replayed, _ := show(t, "otelrdma show --root "+file+flags)
	replayed.Want(t, "port.module.temperature mlx5_0 -> 41.5", "port.module.info mlx5_0 serial1 -> 1")
}
