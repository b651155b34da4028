package top

import (
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestTheConnectionManagersLine(t *testing.T) {
	k := gpuNode(2)
	k.AddCM("mlx5_0")
	k.AddCM("mlx5_1")
	w := watch(t, k)
	w.want(Ports, "not CM ")

	k.Put(testkit.PortDir("mlx5_0"), "cm_tx_msgs/req 8", "cm_rx_msgs/rej 2", "cm_rx_duplicates/dreq 1")
	k.Put(testkit.PortDir("mlx5_1"), "cm_tx_msgs/req 4", "cm_rx_msgs/req 10", "cm_tx_msgs/rej 6")
	w.after(2*time.Second).want(Ports, "CM requests out 6/s in 5/s rejections in 1/s out 3/s retries 0/s",
		"! rising: rejections[mlx5_0/1,receive] 1/s (+2), rejections[mlx5_1/1,transmit] 3/s (+6)")

	k.Put(testkit.PortDir("mlx5_0"), "cm_tx_msgs/req 12", "cm_tx_retries/req 3", "cm_rx_duplicates/dreq 2")
	w.after(time.Second).want(Ports, "CM ! requests out 4/s", "retries[mlx5_0/1,req] 3/s (+3)", "not dreq")
}
