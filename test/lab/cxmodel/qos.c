// SPDX-License-Identifier: GPL-2.0-only
/* The registers behind DCB, as the driver's en_dcbnl.c, port.c and en/port_buffer.c use them. */
#include "cxmodel.h"

/* All priorities share the first receive buffer, which is lossy until the driver says otherwise. */
#define FIRST_BUFFER_CELLS 2047
#define PORT_BUFFER_CELLS 8192

void cx_init_buffers(struct cx_state *state)
{
	void *first = MLX5_ADDR_OF(pbmc_reg, state->pbmc, buffer[0]);

	MLX5_SET(pbmc_reg, state->pbmc, port_buffer_size, PORT_BUFFER_CELLS);
	MLX5_SET(bufferx_reg, first, size, FIRST_BUFFER_CELLS);
	MLX5_SET(bufferx_reg, first, lossy, 1);
}

/* Returns false if the register is none of these. */
bool cx_read_qos(struct cx_state *state, u16 id, void *data)
{
	switch (id) {
	case MLX5_REG_QCAM:
		cx_copy_block(MLX5_ADDR_OF(qcam_reg, data, qos_access_reg_cap_mask), state->qcam_registers);
		return true;
	case MLX5_REG_QPTS:
		cx_copy_block(data, state->qpts);
		return true;
	case MLX5_REG_QPDPM:
		cx_copy_block(data, state->qpdpm);
		return true;
	case MLX5_REG_PBMC:
		cx_copy_block(data, state->pbmc);
		return true;

	/* Zeros put every priority in the first traffic class and the first buffer, with no limit on its rate. */
	case MLX5_REG_QETCR:
	case MLX5_REG_QTCT:
	case MLX5_REG_PPTB:
		return true;
	}
	return false;
}

/* A write changes only the entries that have the bit "e". */
static void write_dscp_priorities(void *kept, void *data)
{
	for (u32 dscp = 0; dscp < MLX5_FLD_SZ_BYTES(qpdpm_reg, dscp) / MLX5_ST_SZ_BYTES(qpdpm_dscp_reg); dscp++) {
		u32 at = MLX5_BYTE_OFF(qpdpm_reg, dscp) + dscp * MLX5_ST_SZ_BYTES(qpdpm_dscp_reg);

		if (MLX5_GET16(qpdpm_dscp_reg, data + at, e))
			MLX5_SET16(qpdpm_dscp_reg, kept + at, prio, MLX5_GET16(qpdpm_dscp_reg, data + at, prio));
	}
}

void cx_write_qos(struct cx_state *state, u16 id, void *data)
{
	switch (id) {
	case MLX5_REG_QPTS:
		MLX5_SET(qpts_reg, state->qpts, trust_state, MLX5_GET(qpts_reg, data, trust_state));
		break;
	case MLX5_REG_QPDPM:
		write_dscp_priorities(state->qpdpm, data);
		break;
	case MLX5_REG_PBMC:
		memcpy(state->pbmc, data, sizeof(state->pbmc));
		break;
	}
}
