package ports

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/semconv"
)

// harmlessMetrics are the counters of the catalogue that count no errors, other than mlx5's. They go without "rdma.".
const harmlessMetrics = `port.io port.packets port.unicast_* port.multicast_* port.priority.io port.priority.packets device.interrupts port.utilization.samples
	port.xmit_wait port.cnp.packets port.ecn_marks port.priority.ecn_marks port.phy.buffer_almost_full
	port.pause.frames port.pause.time port.pause.transitions port.phy.pause_frames
	port.phy.received_bits port.phy.corrected_bits port.phy.lane_errors`

// harmlessCounters are the drivers' counters that count no errors, by the names of the files in testdata/counters.
var harmlessCounters = map[string]string{
	"mlx5_core": "rx_*_requests rx_dct_connect np_* rp_* cc_* rdma_[rt]x_*",
	"bnxt_en": `active_* watermark_* db_fifo_register resize_cq_cnt [rt]x_*pkts [rt]x_*bytes [rt]x_*_req [rt]x_read_resp rx_*_requests
		pacing_* np_* rp_*`,
	"cxgb4": "ip[46]InSegs ip[46]OutSegs",
	"efa":   "[rt]x_bytes [rt]x_pkts send_* recv_* rdma_*_bytes *_wrs submitted_cmds completed_cmds keep_alive_rcvd",
	"erdma": `*[rt]x_reqs_cnt *[rt]x_packets_cnt *[rt]x_bytes_cnt listen_create_cnt listen_ipv6_cnt listen_destroy_cnt *_total_cnt *_success_cnt
		cmdq_* erdma_aeq_* verbs_*_mr_cnt verbs_*_pd_cnt verbs_*_uctx_cnt verbs_*_cq_cnt verbs_*_qp_cnt`,
	"hns3": "[rt]x_pkt [rt]x_*c_pkt [rt]x_ud_pkt [rt]x_cnp_pkt ecn_doorbell trp_rx_sof cq_* rx_buffer",
	"ice": `*Octets ip[46]InPkts ip[46]OutPkts *McastPkts *Rqd *InSegs *OutSegs *Rdma* cnp* [RT]xUDP RxECNMrkd
		[io]rd?limit?count [RT]x?atomics`,
	"ionic":    "[rt]x_rdma_?cast_* [rt]x_rdma_cnp_pkts rx_rdma_ecn_pkts *_cts_bytes *_cts_pkts",
	"mana":     "*_cnps received_* num_qps_* *_events [rt]x_bytes [rt]x_packets rx_*_requests current_rate",
	"rdma_rxe": "*_pkts *_bytes ack_deferred rdma_sends rdma_recvs",
	"hfi1":     harmlessOnOmniPath,
	"hfi2":     harmlessOnOmniPath,
}

// The reserved bits of Omni-Path's error registers are here too, since nothing sets them.
const harmlessOnOmniPath = `TxFlowStall* [RT]xPkt [RT]xWords *Wait TxWaitVL* TxFlitVL* TxPktVL* SwLinkUp* LoopPkts RcAcks RcQacks RcDelayComp
	Cce*St,32 CceRdWrStByRd* CceSdmaInt* CceMiscInt* CceRcv*Int* CceSndCrInt* CceOtherInt* CcePbcInt* Cce?LATriggered SDEDscFdCn*
	Dc*Pkts DcXmitCorr DcRcvCorrCnt Dc*FCntl Dc*Flit* DcRxPktVl* Dc*Fcn* DcRcvBcn* DcRcvBbl* DcEsc* DcMiscFlg Dc*LTP DcPrfClk DcFltCrdts
	DcPauseComp Intr RcvLimit PioDrain SendSched SDMAInt* SDMAIdInt* SDMAPrIntCn* *Reserved* DRIVER_KernIntr DRIVER_NoPIOBufs DRIVER_CtxtsOpen`

func TestEveryCounterOfTheCatalogueIsAnErrorOrHarmless(t *testing.T) {
	namedByAttribute := []string{semconv.PortHardwareCounter, semconv.DeviceHardwareCounter, semconv.OwnerHardwareCounter}
	for _, m := range semconv.All() {
		if !slices.Contains(Descriptor().Names, m.Family) || m.Kind != semconv.Counter || slices.Contains(namedByAttribute, m.Name) {
			continue
		}
		isError := slices.Contains(errorMetrics, m.Name) || slices.Contains(neutralErrorMetrics, m.Name)
		isHarmless := matches(harmlessMetrics, strings.TrimPrefix(m.Name, "rdma."))
		if counter, isMLX5 := strings.CutPrefix(m.Name, semconv.MLX5Prefix); isMLX5 {
			isError = isErrorCounter(counter)
			isHarmless = matches(harmlessCounters["mlx5_core"], counter)
		}
		if isError == isHarmless {
			t.Errorf("%s must be either an error in top_errors.go or harmless in this test; both say %v", m.Name, isError)
		}
	}
	for _, name := range errorMetrics {
		if _, found := semconv.Lookup(name); !found {
			t.Errorf("%s is not in the catalogue", name)
		}
	}
}

func TestEveryCounterOfEveryDriverIsAnErrorOrHarmless(t *testing.T) {
	files, err := filepath.Glob("testdata/counters/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, file := range files {
		harmless := harmlessCounters[strings.TrimSuffix(filepath.Base(file), ".txt")]
		for name := range listedCounters(t, file) {
			if isError := isErrorCounter(name); isError == matches(harmless, strings.TrimPrefix(name, "vport_")) {
				t.Errorf("%s: %s must be either an error in top_errors.go or harmless in this test; both say %v", file, name, isError)
			}
		}
	}
}
