package main

import "fmt"

// workloadID has the labels that tell one job or pod from another, and workload also a pod's names, where it has any.
const (
	workloadID = "slurm_job_id, pbs_job_id, k8s_pod_uid"
	workload   = "slurm_job_id, pbs_job_id, k8s_namespace_name, k8s_pod_name, k8s_pod_uid"
)

const ownerMetric = "rdma_owner_resource_count"

// owners has a series for each of the chosen jobs and pods, on each device of which it has held anything in the time range.
func owners(of selector) string {
	matching := func(matchers ...string) string {
		return seen(of(ownerMetric, append(matchers, `k8s_pod_uid=~"$pod"`)...))
	}
	// A pod's name can come later than its UID. The first that matches wins, so that the pod is there once, with its name.
	all := fmt.Sprintf(`%[2]s or on (%[1]s) %[3]s or on (%[1]s) %[4]s or on (%[1]s) %[5]s`,
		device+", "+workloadID,
		matching(`slurm_job_id=~"$job"`, `k8s_pod_uid!=""`, `k8s_pod_name!=""`),
		matching(`slurm_job_id=~"$job"`, `k8s_pod_uid!=""`, `k8s_pod_name=""`),
		matching(`slurm_job_id=~"$job"`, `slurm_job_id!=""`),
		matching(`pbs_job_id=~"$job"`, `pbs_job_id!=""`),
	)
	return fmt.Sprintf(`group by (%s, %s) (%s)`, device, workload, all)
}

// parents has a series for each virtual function, with its parent's name in the label "parent". It goes by PCI address,
// since a function in a pod's network namespace cannot see that name.
func parents(ofFunctions, ofParents selector) string {
	const address = host + ", rdma_device_parent_pci_address"
	functions := seen(ofFunctions("rdma_device_info", `rdma_device_parent_pci_address!=""`))
	adapters := seen(ofParents("rdma_device_info", `rdma_device_parent_pci_address=""`, `rdma_device_virtual!="true"`))
	adapters = copyLabel(copyLabel(adapters, "parent", "rdma_device_name"), "rdma_device_parent_pci_address", "rdma_device_pci_address")
	return fmt.Sprintf(`%s * on (%[2]s) group_left (parent) topk by (%[2]s) (1, %[3]s)`, functions, address, adapters)
}

// devicesInUse is like owners, but has the physical devices, since those have the cables. A virtual function gives way
// to its parent, and keeps its name in the label virtual_function. The variable "device" may name either of the two.
func devicesInUse() string {
	// A name can pass from one virtual function to another, and a join must have one series on this side.
	functions := fmt.Sprintf(`topk by (%s) (1, %s)`, device, union(parents(ofDevices, ofHosts), parents(ofHosts, ofDevices)))
	functions = copyLabel(functions, "virtual_function", "rdma_device_name")
	onFunctions := fmt.Sprintf(`%s * on (%s) group_left (parent, virtual_function) %s`, owners(ofHosts), device, functions)
	all := fmt.Sprintf(`%s or on (%s) %s`, onFunctions, device, owners(ofDevices))
	return fmt.Sprintf(`group by (%s, virtual_function, %s) (%s)`, device, workload, copyLabel(all, "rdma_device_name", "parent"))
}

// forWorkloads gives each job or pod the value of each device that it uses.
func forWorkloads(valueByDevice string) string {
	return fmt.Sprintf(`%s * on (%s) group_left () %s`, devicesInUse(), device, valueByDevice)
}

func workloadErrors() string {
	return forWorkloads(fmt.Sprintf(`sum by (%s) (%s)`, device, errorsByCounter(ofHosts, allErrors, wholeRange)))
}

// workloadPauses has the seconds of the direction and priority that was paused longest.
func workloadPauses() string {
	return forWorkloads(maxBy(device, rise(ofHosts(pauseTime), wholeRange)))
}

// workloadPauseLines has a line for each of the most paused devices of a job or pod, for as long as that is on the host.
func workloadPauseLines(way string) string {
	pauses := ofHosts(pauseTime, direction(way))
	chosen := highest(forWorkloads(maxBy(device, peak(pauses, perStep))))
	running := fmt.Sprintf(`%s > bool 0 and on (%s, %s) %s`, chosen, host, workloadID, ofHosts(ownerMetric, `k8s_pod_uid=~"$pod"`))
	return fmt.Sprintf(`(%s) * on (%s) group_left () %s >= 0`, running, device, maxBy(device, fmt.Sprintf(`deriv(%s[%s])`, pauses, perStep)))
}

// ofDevicesInUse keeps the series of an info metric that are about the devices of the chosen jobs and pods.
func ofDevicesInUse(metric string) string {
	return fmt.Sprintf(`%s and on (%s) %s`, seen(ofHosts(metric)), device, devicesInUse())
}

// jobChoices has the label job_id of each job in the time range.
func jobChoices() string {
	jobs := union(seen(ofHosts(ownerMetric, `slurm_job_id!=""`)), seen(ofHosts(ownerMetric, `pbs_job_id!=""`)))
	return fmt.Sprintf(`group by (job_id) (%s)`, copyLabel(copyLabel(jobs, "job_id", "pbs_job_id"), "job_id", "slurm_job_id"))
}

// podChoices has the UID of each pod in the time range, and in the label "text" its namespace and name, or else the UID again.
func podChoices() string {
	named := fmt.Sprintf(`label_join(%s, "text", "/", "k8s_namespace_name", "k8s_pod_name")`,
		seen(ofHosts(ownerMetric, `k8s_pod_uid!=""`, `k8s_pod_name!=""`)))
	unnamed := copyLabel(seen(ofHosts(ownerMetric, `k8s_pod_uid!=""`)), "text", "k8s_pod_uid")
	return fmt.Sprintf(`group by (k8s_pod_uid, text) (%s or on (k8s_pod_uid) %s)`, named, unnamed)
}
