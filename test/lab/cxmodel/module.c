// SPDX-License-Identifier: GPL-2.0-only
/* The MCIA register, through which the driver reads the memory of the cable's module (port.c). */
#include "cxmodel.h"
#include <linux/mlx5/port.h>

#define DATA_OFFSET 16
#define HALF_PAGE 128
/* Real cards give this status for an empty cage. */
#define STATUS_NO_MODULE 3

enum { SFP = 0x03, QSFP = 0x0c, QSFP_PLUS = 0x0d, QSFP28 = 0x11, FIRST_CMIS = 0x18 };

/* Says whether reading a byte would clear flags, by SFF-8472, SFF-8636 or CMIS. */
static bool is_latched(u8 identifier, bool second_address, u32 page, u32 offset)
{
	if (identifier == SFP)
		return second_address && offset >= 112 && offset <= 117;
	if (identifier == QSFP || identifier == QSFP_PLUS || identifier == QSFP28)
		return offset >= 3 && offset <= 21;
	if (identifier >= FIRST_CMIS)
		return (offset >= 8 && offset <= 11) || (page == 0x11 && offset >= 134 && offset <= 153);
	return false;
}

static u8 read_byte(const u8 *memory, bool second_address, u32 page, u32 offset)
{
	u32 second_start = MLX5_BYTE_OFF(cx_module, second_address);
	/* The page number selects only the upper half of the module's 256 addresses. */
	u32 at = offset < HALF_PAGE ? offset : offset + page * HALF_PAGE;

	if (second_address)
		return memory[second_start + offset];
	return at < second_start ? memory[at] : 0;
}

bool cx_read_module(struct cx_function *function, void *data)
{
	u32 first = MLX5_GET(mcia_reg, data, device_address), size = MLX5_GET(mcia_reg, data, size);
	bool second_address = MLX5_GET(mcia_reg, data, i2c_device_address) == MLX5_I2C_ADDR_HIGH;
	u32 page = MLX5_GET(mcia_reg, data, page_number);
	const u8 *memory = function->state.module[0];
	bool latched = false;

	if (size > HALF_PAGE || first + size > 2 * HALF_PAGE)
		return false;
	if (cx_knob(function, module_absent)) {
		MLX5_SET(mcia_reg, data, status, STATUS_NO_MODULE);
		return true;
	}
	for (u32 i = 0; i < size; i++) {
		((u8 *)data)[DATA_OFFSET + i] = read_byte(memory, second_address, page, first + i);
		latched |= is_latched(memory[0], second_address, page, first + i);
	}
	MLX5_SET(cx_knobs, function->state.knob, latched_reads, cx_knob(function, latched_reads) + latched);
	return true;
}
