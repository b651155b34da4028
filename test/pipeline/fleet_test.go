//go:build pipeline

package pipeline

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/produce"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// gpuHost returns what the agent collects on a host with eight mlx5 InfiniBand ports, whose values have 4 to 13 digits.
func gpuHost(b *testing.B, essential bool) *metricdata.ResourceMetrics {
	k := testkit.NewKernel()
	for port := range 8 {
		name := fmt.Sprint("mlx5_", port)
		k.AddMLX5(name)
		k.AddNetlink(name, uint32(port), "", "")
		k.Sockets.Resources.Set(fmt.Sprint(port), testkit.Value(testkit.Counters("pd 9 cq 90 qp 900 cm_id 0 mr 400 ctx 8 srq 0")))
		var hardware string
		for _, m := range collect.Catalogue() {
			value := 1000 + uint64(m.Index*(port+1))*2654435761%(1<<(m.Index%44))
			if counter, ok := strings.CutPrefix(m.Source, "hw_counters/"); ok && m.Family == "mlx5" && !strings.Contains(m.Description, "optional") {
				hardware += fmt.Sprint(counter, " ", value, " ")
			} else if strings.HasPrefix(m.Source, "counters/") && !strings.ContainsAny(m.Source, "{*") {
				k.Put(testkit.PortDir(name), fmt.Sprint(m.Source, " ", value))
			}
		}
		k.Sockets.Counters.Set(fmt.Sprint(port, "/1"), testkit.Value(testkit.Counters(hardware)))
		addHealth(k, port)
	}
	engine := testkit.NewCollector(b, k, func(c *collect.Config) { c.Essential = essential }).Engine
	scopes, err := produce.New(engine, produce.Options{}).Produce(b.Context())
	testkit.Must(b, err)
	return &metricdata.ResourceMetrics{Resource: resource.Default(), ScopeMetrics: scopes}
}

// addHealth gives a port the sensors, the PCIe errors, the health reporters and the IPoIB netdev that the real driver has.
func addHealth(k *testkit.Kernel, port int) {
	name := fmt.Sprint("mlx5_", port)
	netdev := fmt.Sprint("ib", port)
	address := fmt.Sprintf("0000:%02x:00.0", port+1)
	k.Put(testkit.DeviceDir(name), "node_desc gpu-0001 HCA-1", "ports/1/gids/0 fe80:0000:0000:0000:0c42:a103:0065:aa10", "ports/1/lid 0x123", "ports/1/sm_lid 0x1")
	k.Put(testkit.DeviceDir(name)+"/device", "uevent PCI_SLOT_NAME="+address, "net/"+netdev+"/mtu 2044",
		"hwmon/hwmon0/temp1_input 62000", "hwmon/hwmon0/temp1_crit 105000", "hwmon/hwmon0/temp2_input 51000", "hwmon/hwmon0/temp2_crit 70000",
		"aer_dev_correctable TOTAL_ERR_COR 12", "aer_dev_nonfatal TOTAL_ERR_NONFATAL 0", "aer_dev_fatal TOTAL_ERR_FATAL 0",
		"current_link_speed 32.0 GT/s PCIe", "max_link_speed 32.0 GT/s PCIe", "current_link_width 16", "max_link_width 16")
	k.Put("sys/class/infiniband_verbs", fmt.Sprintf("uverbs%d/ibdev %s", port, name))
	k.Put("sys/class/net/"+netdev, "dev_port 0")
	k.Sockets.Ethtool.Set(netdev, testkit.Value(testkit.Counters(`rx_corrected_bits_phy 123456789 rx_pcs_symbol_err_phy 12 link_down_events_phy 1
		rx_err_lane_0_phy 12345678 rx_err_lane_1_phy 23456789 rx_err_lane_2_phy 34567890 rx_err_lane_3_phy 45678901
		module_unplug 0 module_bus_stuck 0 module_high_temp 0 module_bad_shorted 0`)))
	var reporters []devlink.Reporter
	for _, reporter := range []string{"fw", "fw_fatal", "vnic"} {
		reporters = append(reporters, devlink.Reporter{Name: reporter, Port: -1, Healthy: true})
	}
	testkit.Answers[[]devlink.Reporter](k, "devlink_health").Set(address, testkit.Value(reporters))
}

// countingProxy passes connections on to target, and counts the bytes on their way there.
func countingProxy(b *testing.B, target string, count *atomic.Int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", target); err == nil {
				go io.Copy(client, server)                               //nolint:errcheck // It ends with the connection.
				go io.Copy(server, io.TeeReader(client, counter{count})) //nolint:errcheck // It ends with the connection.
			}
		}
	}()
	return listener.Addr().String()
}

type counter struct{ *atomic.Int64 }

func (c counter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

func BenchmarkBytesOnTheWire(b *testing.B) {
	for _, essential := range []bool{false, true} {
		for _, compression := range []string{"none", "gzip"} {
			b.Run(fmt.Sprintf("essential=%v/compression=%s", essential, compression), func(b *testing.B) {
				data := gpuHost(b, essential)
				var sent atomic.Int64
				b.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
				exporter, err := otlpmetricgrpc.New(b.Context(),
					otlpmetricgrpc.WithEndpointURL("http://"+countingProxy(b, strings.TrimPrefix(testkit.Receiver(b).URL, "http://"), &sent)))
				testkit.Must(b, err)
				defer exporter.Shutdown(b.Context())
				testkit.Must(b, exporter.Export(b.Context(), data)) // This one also sets up the connection.
				sent.Store(0)
				for b.Loop() {
					testkit.Must(b, exporter.Export(b.Context(), data))
				}
				b.ReportMetric(float64(sent.Load())/float64(b.N), "B/export")
				b.ReportMetric(float64(len(testkit.FromSDK(data))), "points")
			})
		}
	}
}

// cpuSeconds adds up utime and stime of /proc/PID/stat (fs/proc/array.c), which count hundredths of a second.
func cpuSeconds(b *testing.B, pid int) float64 {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	testkit.Must(b, err)
	fields := strings.Fields(string(content[bytes.LastIndexByte(content, ')'):]))
	user, _ := strconv.ParseFloat(fields[12], 64)
	system, _ := strconv.ParseFloat(fields[13], 64)
	return (user + system) / 100
}

// BenchmarkGateway has 200 hosts, each on a connection of its own, export 20 times to one Collector on loopback.
func BenchmarkGateway(b *testing.B) {
	const hosts, exports = 200, 20
	address := freeAddress(b)
	gateway := start(b, []string{"POD_IP=127.0.0.1", "BACKEND_ENDPOINT=" + testkit.Receiver(b).URL}, collectorBinary,
		"--config="+testkit.Repository("deploy/collector/gateway.yaml"), ownTelemetryOff, "--config="+gatewayOnLoopback(b, address, "nop", ""))
	untilListening(b, address)
	data := gpuHost(b, false)
	began := time.Now()
	before := cpuSeconds(b, gateway.Process.Pid)
	var fleet sync.WaitGroup
	for host := range hosts {
		fleet.Go(func() {
			exporter, err := otlpmetricgrpc.New(b.Context(), otlpmetricgrpc.WithEndpointURL("http://"+address), otlpmetricgrpc.WithTimeout(time.Minute))
			if err != nil {
				b.Error(err)
				return
			}
			defer exporter.Shutdown(b.Context())
			own := metricdata.ResourceMetrics{Resource: resource.NewSchemaless(attribute.String("host.name", fmt.Sprint("gpu-", host))), ScopeMetrics: data.ScopeMetrics}
			for i := 0; i < exports && err == nil && time.Since(began) < 2*time.Minute; i++ {
				err = exporter.Export(b.Context(), &own)
			}
			if err != nil || time.Since(began) >= 2*time.Minute {
				b.Error("host", host, "did not finish:", err)
			}
		})
	}
	fleet.Wait()
	points := float64(hosts * exports * len(testkit.FromSDK(data)))
	b.ReportMetric(points/time.Since(began).Seconds(), "points/s")
	b.ReportMetric(points/(cpuSeconds(b, gateway.Process.Pid)-before), "points/Collector-CPU-s")
}
