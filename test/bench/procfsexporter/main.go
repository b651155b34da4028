//go:build linux

// Command procfsexporter is a peer for the benchmarks. It serves all that prometheus/procfs reads of InfiniBand through
// client_golang, as a current node_exporter does. Debian's node_exporter is older, and reads no hardware counters.
package main

import (
	"flag"
	"log"
	"net/http"
	"reflect"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/procfs/sysfs"
)

func main() {
	mountPoint := flag.String("sysfs", sysfs.DefaultMountPoint, "where sysfs is")
	address := flag.String("listen", "", "the address to serve on")
	flag.Parse()
	if *address == "" {
		log.Fatal("-listen is missing")
	}
	fs, err := sysfs.NewFS(*mountPoint)
	if err != nil {
		log.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{fs})
	log.Fatal(http.ListenAndServe(*address, promhttp.HandlerFor(registry, promhttp.HandlerOpts{})))
}

var (
	info          = prometheus.NewDesc("infiniband_info", "What the device is.", []string{"device", "board_id", "firmware_version", "hca_type"}, nil)
	state         = describe("state")
	physicalState = describe("physical_state")
	rate          = describe("rate")
	counters      = describeFields(reflect.TypeFor[sysfs.InfiniBandCounters]())
	hwCounters    = describeFields(reflect.TypeFor[sysfs.InfiniBandHwCounters]())
)

func describe(name string) *prometheus.Desc {
	return prometheus.NewDesc("infiniband_"+name, "The port's "+name+".", []string{"device", "port"}, nil)
}

func describeFields(structure reflect.Type) []*prometheus.Desc {
	var descriptions []*prometheus.Desc
	for field := range structure.Fields() {
		descriptions = append(descriptions, describe(field.Name))
	}
	return descriptions
}

type collector struct{ fs sysfs.FS }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	devices, err := c.fs.InfiniBandClass()
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(info, err)
		return
	}
	for _, device := range devices {
		metrics <- prometheus.MustNewConstMetric(info, prometheus.GaugeValue, 1, device.Name, device.BoardID, device.FirmwareVersion, device.HCAType)
		for _, port := range device.Ports {
			labels := []string{device.Name, strconv.Itoa(int(port.Port))}
			metrics <- prometheus.MustNewConstMetric(state, prometheus.GaugeValue, float64(port.StateID), labels...)
			metrics <- prometheus.MustNewConstMetric(physicalState, prometheus.GaugeValue, float64(port.PhysStateID), labels...)
			metrics <- prometheus.MustNewConstMetric(rate, prometheus.GaugeValue, float64(port.Rate), labels...)
			sendFields(metrics, counters, reflect.ValueOf(port.Counters), labels)
			sendFields(metrics, hwCounters, reflect.ValueOf(port.HwCounters), labels)
		}
	}
}

// sendFields sends the counters that the port has. procfs gives each as a pointer, which is nil for the others.
func sendFields(metrics chan<- prometheus.Metric, descriptions []*prometheus.Desc, structure reflect.Value, labels []string) {
	for i, description := range descriptions {
		if field := structure.Field(i); !field.IsNil() {
			metrics <- prometheus.MustNewConstMetric(description, prometheus.CounterValue, float64(field.Elem().Uint()), labels...)
		}
	}
}
