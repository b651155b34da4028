package ports

import (
	"errors"
	"fmt"

	"github.com/otelrdma/otelrdma/internal/cgroup"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/readers"
)

// namespaces finds the network namespaces that devices may have been moved into.
type namespaces struct {
	*family
	views map[visit]*collect.Source
}

// visit has the pod too, as the kernel soon gives a namespace's number to another.
type visit struct {
	host.Namespace
	podUID string
}

func (f *family) newNamespaces() *collect.Source {
	n := &namespaces{family: f}
	return &collect.Source{Key: "network namespaces", Family: f.name, Schedule: schedule.Settings{Rank: schedule.Second}, Read: n.read}
}

var errOnlyNamespaces = fault.Absent("network namespaces", "no device is in another", "")

const namespaceRemedy = "devices in pods need the host's PID namespace, CAP_SYS_ADMIN and CAP_SYS_PTRACE"

func (n *namespaces) read(out *collect.Output) error {
	own := host.Of(n.Host)
	// In shared mode, the default, no device can be moved and every namespace shows them all.
	if shared, _ := own.Text("sys/module/ib_core/parameters/netns_mode"); shared != "N" {
		return errOnlyNamespaces
	}
	found, err := own.Kernel().Namespaces()
	if err != nil {
		return fault.Wrap("network namespaces", err).WithRemedy(namespaceRemedy)
	}
	old := n.views
	n.views = make(map[visit]*collect.Source, len(found))
	for _, namespace := range found {
		process, err := own.Kernel().Process(namespace.PID)
		if err != nil {
			continue // it has just ended
		}
		at := visit{namespace, cgroup.Parse(process.Cgroups).PodUID}
		if n.views[at] = old[at]; n.views[at] == nil {
			n.views[at] = n.newVisit(at)
		}
		out.Child(n.views[at])
	}
	return errOnlyNamespaces // its children say whether there is anything
}

func (n *namespaces) newVisit(at visit) *collect.Source {
	where := place{podUID: at.podUID, namespace: -1}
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
			return fault.Wrap("network namespaces", err).WithRemedy(namespaceRemedy) // one subject for all pods
		}
		return err
	}
	return source
}
