package ports

import (
	"errors"
	"fmt"

	"github.com/otelrdma/otelrdma/internal/cgroup"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/readers"
)

// netnsModePath holds "N" if a device belongs to one network namespace (drivers/infiniband/core/device.c).
const netnsModePath = "sys/module/ib_core/parameters/netns_mode"

func init() { host.DeclareFiles(host.FileRule{Path: netnsModePath, Content: redact.Keep}) }

// namespaces finds the network namespaces that devices may have been moved into.
type namespaces struct {
	*shared
	views map[podNamespace]*collect.Source
}

// podNamespace identifies a namespace. It includes the pod because the kernel soon gives a freed number to another namespace.
type podNamespace struct {
	host.Namespace
	podUID string
}

func (s *shared) newNamespaces() *collect.Source {
	n := &namespaces{shared: s}
	return &collect.Source{Key: "network namespaces", Family: s.family, Schedule: schedule.Settings{Rank: schedule.Second}, Read: n.read}
}

var errNoDeviceElsewhere = fault.Absent("network namespaces", "no device is in another", "")

const namespaceRemedy = "devices in pods need the host's PID namespace, CAP_SYS_ADMIN and CAP_SYS_PTRACE"

func (n *namespaces) read(out *collect.Output) error {
	own := host.Of(n.Host)
	// In shared mode, the default, no device can be moved and every namespace shows them all.
	if isShared, _ := own.Text(netnsModePath); isShared != "N" {
		return errNoDeviceElsewhere
	}
	found, err := host.OtherNamespaces.Ask(own, host.All{})
	if err != nil {
		return fault.Wrap("network namespaces", err).WithRemedy(namespaceRemedy)
	}
	old := n.views
	n.views = make(map[podNamespace]*collect.Source, len(found))
	for _, namespace := range found {
		process, err := host.ProcessByID.Ask(own, namespace.PID)
		if err != nil {
			continue // The process has just ended.
		}
		at := podNamespace{Namespace: namespace, podUID: cgroup.Parse(process.Cgroups).PodUID}
		source := old[at]
		if source == nil {
			source = n.newSource(at)
		}
		n.views[at] = source
		out.Child(source)
	}
	// This source has no values of its own. Its children report whether their namespaces have devices.
	return errNoDeviceElsewhere
}

func (n *namespaces) newSource(at podNamespace) *collect.Source {
	where := netns{podUID: at.podUID, namespace: -1}
	if at.podUID == "" {
		where.namespace = int(at.ID)
	}
	inside := host.NewHost(host.Of(n.Host).Kernel().Enter(at.Namespace), 0)
	source := n.newView(fmt.Sprint("namespace ", at.ID, " ", at.podUID), host.Bind(new(readers.Host), inside), where)
	list := source.Read
	source.Schedule.Rank = schedule.Second
	source.Read = func(out *collect.Output) error {
		err := list(out)
		if errors.Is(err, fault.ErrForbidden) {
			// With one subject for all pods, the missing privilege is reported once.
			return fault.Wrap("network namespaces", err).WithRemedy(namespaceRemedy)
		}
		return err
	}
	return source
}
