//go:build release

// Package release tests what users get: the files of "make dist", and the module as git serves it.
// It installs a package on this machine, and removes it again, so only CI runs it.
package release

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/version"
)

// sh runs a script in a new directory outside the checkout, and returns its output. The checkout's path is in $REPO.
func sh(t *testing.T, script string, variables ...string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), variables...)
	cmd.Env = append(cmd.Env, "REPO="+testkit.Repository(""))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestArchives(t *testing.T) {
	if verified := sh(t, `cd "$REPO/dist"; sha256sum --check SHA256SUMS`); strings.Count(verified, ": OK") != 6 {
		t.Errorf("want an archive, a .deb and an .rpm for two architectures:\n%s", verified)
	}
	for arch, machine := range map[string]string{"amd64": "X86-64", "arm64": "AArch64"} {
		headers := sh(t, `tar -xzf "$REPO"/dist/*_`+arch+`.tar.gz; test -s */completions/otelrdma.zsh
			test -x */deploy/slurm/slurm-gate -a -s */deploy/node-problem-detector/otelrdma-monitor.json
			readelf -hl */otelrdma`)
		// Only a dynamically linked binary has an INTERP header.
		if !strings.Contains(headers, machine) || strings.Contains(headers, "INTERP") {
			t.Errorf("not a static binary for %s:\n%s", arch, headers)
		}
	}
}

// install installs the package until the test ends.
func install(t *testing.T) {
	sh(t, `dpkg --install "$REPO"/dist/*_$(dpkg --print-architecture).deb`)
	t.Cleanup(func() { sh(t, "dpkg --purge otelrdma; test ! -e /usr/bin/otelrdma") })
}

func TestInstalledPackageDoesTheMainJob(t *testing.T) {
	install(t)
	receiver := testkit.Receiver(t)
	output := sh(t, `/usr/bin/otelrdma version
		test -f /usr/lib/systemd/system/otelrdma.service -a -x /usr/libexec/otelrdma/enable-optional-counters -a -f /etc/default/otelrdma
		(cd /usr/share/otelrdma; ls privileged.conf optics.conf neighbors-ethernet.conf neighbors-infiniband.conf 70-otelrdma-umad.rules)
		(cd /usr/share/otelrdma; ls rules.yaml alertmanager.yaml scrape.yaml otlp.yaml collector.yaml collector/prometheus.yaml dashboard.json)
		bash -n /usr/share/bash-completion/completions/otelrdma
		/usr/bin/otelrdma run --once --root "$ROOT"`, "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="+receiver.URL, "ROOT="+testkit.EveryFile(t))
	if !strings.Contains(output, "otelrdma "+version.Version) {
		t.Errorf("version: %s", output)
	}
	testkit.Points(testkit.ExportAt(t, receiver, 0).Points).Want(t, "port.io transmit -> 4000")
}

// The tests of test/slurm change the script's paths. This one runs it with its own.
func TestInstalledPackageGatesJobs(t *testing.T) {
	install(t)
	kernel := testkit.NewKernel()
	for _, device := range []string{"mlx5_0", "mlx5_1", "mlx5_2"} {
		kernel.AddMLX5(device)
	}
	sh(t, `cd /usr/share/otelrdma
		test -s node-problem-detector/otelrdma-monitor.json -a -s node-problem-detector/daemonset-patch.yaml
		echo "OTELRDMA_ROOT=$ROOT" >>/etc/default/otelrdma
		trap 'rm -r /run/otelrdma-slurm' EXIT
		env -i SLURMD_NODENAME=gpu-07 SLURM_JOB_ID=1 SLURM_SCRIPT_CONTEXT=prolog_slurmd "$(sed -n 's/^Prolog=//p' slurm.conf)"
		grep mlx5_2 /run/otelrdma-slurm/gpu-07.1`, "ROOT="+kernel.Tree(t, nil))
}

// This test runs the commands of docs/embedding.md, so that the manual cannot go out of date.
func TestOutsideModuleTakesTheLibraryFromGit(t *testing.T) {
	commands := testkit.Blocks(t, "docs/embedding.md", "sh")[1]
	receiver := testkit.Receiver(t)
	sh(t, `git clone --quiet "$REPO" clone; git -C clone checkout --quiet -B main; URL=file://$PWD/clone
		mkdir service; cd service; go mod init example.com/service; cp "$REPO/examples/embed/main.go" .
		`+commands+`
		go mod tidy; go run . -root "$ROOT"`,
		"GIT_CONFIG_GLOBAL="+t.TempDir()+"/gitconfig", "GOFLAGS=-buildvcs=false", "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="+receiver.URL, "ROOT="+testkit.EveryFile(t))
	testkit.Points(testkit.ExportAt(t, receiver, 0).Points).Want(t, "port.io transmit -> 4000")
}
