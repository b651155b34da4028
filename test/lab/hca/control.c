// SPDX-License-Identifier: GPL-2.0-only
/*
 * /proc/lab_hca. Reading gives the call counts. Each write is one of:
 *
 *   add SLOT NAME [roce] [switchdev] [ports=N] [pci=BUS:DEV] [parent=SLOT]
 *   remove SLOT
 *   set SLOT PORT NAME VALUE     a counter, or one of the knobs below
 *   attach SLOT 0|1              as if a flow used the newest counters object
 *   interrupt SLOT TIMES
 *   delay MICROSECONDS           of every firmware command
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include "hca.h"

static struct hca *slots[512];

static const struct {
	const char *name;
	size_t offset;
} knobs[] = {
	{ "hang", offsetof(struct hca, hang) },
	{ "hang_ethtool", offsetof(struct hca, hang_ethtool) },
	{ "fail", offsetof(struct hca, fail) },
	{ "state", offsetof(struct hca, state) },
	{ "pfc_mask", offsetof(struct hca, pfc_mask) },
	{ "channels", offsetof(struct hca, channels) },
	{ "flow_packets", offsetof(struct hca, flow[0]) },
	{ "flow_bytes", offsetof(struct hca, flow[1]) },
	{ "bound_out_of_buffer", offsetof(struct hca, bound_out_of_buffer) },
};

static struct hca *in_slot(u32 slot)
{
	return slot < ARRAY_SIZE(slots) ? slots[slot] : NULL;
}

static int add(u32 slot, const char *name, char *words)
{
	struct hca_options options = { .ports = 1 };
	struct hca *hca;
	u32 a, b;
	char *word;

	if (slot >= ARRAY_SIZE(slots) || slots[slot])
		return -EEXIST;
	while ((word = strsep(&words, " \n"))) {
		if (!strcmp(word, "roce"))
			options.roce = true;
		else if (!strcmp(word, "switchdev"))
			options.switchdev = true;
		else if (sscanf(word, "ports=%u", &a) == 1)
			options.ports = a;
		else if (sscanf(word, "pci=%x:%x", &a, &b) == 2)
			options.pci = pci_get_domain_bus_and_slot(0, a, PCI_DEVFN(b, 0));
		else if (sscanf(word, "parent=%u", &a) == 1)
			options.parent = in_slot(a);
		else if (*word)
			return -EINVAL;
	}
	hca = hca_add(slot, name, &options);
	if (IS_ERR(hca))
		return PTR_ERR(hca);
	slots[slot] = hca;
	return 0;
}

static int set(struct hca *hca, u32 port, const char *name, u64 value)
{
	u64 *target = hca_port_value(hca, port, name) ?: hca_ethtool_value(hca, name);
	int i;

	for (i = 0; i < ARRAY_SIZE(knobs); i++)
		if (!strcmp(name, knobs[i].name))
			target = (void *)hca + knobs[i].offset;
	if (!target)
		return -ENOENT;
	WRITE_ONCE(*target, value);
	wake_up_all(&hca_released);
	return 0;
}

static int execute(char *line)
{
	char name[64];
	u32 slot, port;
	u64 value;
	int end;

	if (sscanf(line, "delay %llu", &hca_delay_us) == 1)
		return 0;
	if (sscanf(line, "add %u %63s%n", &slot, name, &end) == 2)
		return add(slot, name, line + end);
	if (sscanf(line, "%63s %u", name, &slot) != 2 || !in_slot(slot))
		return -ENODEV;
	if (sscanf(line, "set %u %u %63s %llu", &slot, &port, name, &value) == 4)
		return set(slots[slot], port, name, value);
	if (sscanf(line, "interrupt %u %llu", &slot, &value) == 2)
		return hca_interrupt(slots[slot], value);
	if (sscanf(line, "attach %u %llu", &slot, &value) == 2 && slots[slot]->flow_counters) {
		atomic_set(&slots[slot]->flow_counters->usecnt, value);
		return 0;
	}
	if (strcmp(name, "remove"))
		return -EINVAL;
	hca_remove(slots[slot]);
	slots[slot] = NULL;
	return 0;
}

static int control_show(struct seq_file *out, void *unused)
{
	seq_printf(out, "commands %lld\nethtool %lld\nstuck %lld\n", atomic64_read(&hca_commands),
		   atomic64_read(&hca_ethtool_calls), atomic64_read(&hca_stuck));
	return 0;
}

static int control_open(struct inode *inode, struct file *file)
{
	return single_open(file, control_show, NULL);
}

static ssize_t control_write(struct file *file, const char __user *text, size_t size, loff_t *at)
{
	char *line = memdup_user_nul(text, size);
	int err;

	if (IS_ERR(line))
		return PTR_ERR(line);
	err = execute(line);
	kfree(line);
	return err ?: size;
}

static const struct proc_ops control_ops = {
	.proc_open = control_open,
	.proc_read = seq_read,
	.proc_write = control_write,
	.proc_release = single_release,
};

static int __init lab_hca_init(void)
{
	int err = hca_register_drivers();

	if (!err)
		proc_create("lab_hca", 0644, NULL, &control_ops);
	return err;
}

static void __exit lab_hca_exit(void)
{
	int slot;

	remove_proc_entry("lab_hca", NULL);
	for (slot = ARRAY_SIZE(slots) - 1; slot >= 0; slot--)
		if (slots[slot])
			hca_remove(slots[slot]);
	hca_unregister_drivers();
}

module_init(lab_hca_init);
module_exit(lab_hca_exit);
MODULE_DESCRIPTION("An emulated mlx5 adapter for otelrdma's tests");
MODULE_LICENSE("GPL");
