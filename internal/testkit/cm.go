package testkit

import "strings"

// cmDirs are the directories that ib_cm adds to a port.
var cmDirs = []string{"cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs", "cm_rx_duplicates"}

// AddCM gives a device's first port the connection manager's counters, all at zero, as loading ib_cm does.
func (k *Kernel) AddCM(device string) {
	k.RemoveCM(device)
	for _, dir := range cmDirs {
		for name := range strings.FieldsSeq("req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr") {
			k.Write(PortDir(device)+"/"+dir+"/"+name, "0\n")
		}
	}
}

// RemoveCM takes those counters away, as unloading ib_cm does.
func (k *Kernel) RemoveCM(device string) {
	for _, dir := range cmDirs {
		k.Remove(PortDir(device) + "/" + dir)
	}
}
