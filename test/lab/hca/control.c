// SPDX-License-Identifier: GPL-2.0-only
/*
 * /proc/lab_hca. Reading gives the number of commands in all, and of those that
 * hang now, and then a line for each datagram that was sent. Each write is one of:
 *
 *   add SLOT NAME [PARENT-SLOT]
 *   add-on-pci SLOT NAME ADDRESS
 *   add-with-cable SLOT NAME [PARENT-SLOT]
 *   remove SLOT
 *   packets SLOT RECEIVED TRANSMITTED
 *   link SLOT STATE PHYSICAL-STATE
 *   link-errors SLOT DOWNED RECOVERIES
 *   switch SLOT GUID PORT DESCRIPTION
 *   silent SLOT 0|1              whether the switch drops every datagram
 *   hang SLOT 0|1
 *   delay MICROSECONDS           of every command of every device
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include "hca.h"

static struct hca *slots[512];

/* The driver's name is what makes the device an mlx5 to whoever follows device/driver. */
static struct platform_driver driver = { .driver.name = "mlx5_core" };

static struct hca *in_slot(u32 slot)
{
	return slot < ARRAY_SIZE(slots) ? slots[slot] : NULL;
}

static int add(u32 slot, const char *name, struct hca_options options)
{
	struct hca *hca;

	if (slot >= ARRAY_SIZE(slots) || slots[slot])
		return -EEXIST;
	hca = hca_add(slot, name, &options);
	if (IS_ERR(hca))
		return PTR_ERR(hca);
	slots[slot] = hca;
	return 0;
}

static int add_on_pci(u32 slot, const char *name, const char *address)
{
	struct device *function = bus_find_device_by_name(&pci_bus_type, NULL, address);
	int err;

	if (!function)
		return -ENODEV;
	err = add(slot, name, (struct hca_options){ .pci = to_pci_dev(function) });
	put_device(function);
	return err;
}

static int execute(const char *line)
{
	u32 slot, parent = U32_MAX;
	struct hca *hca;
	char word[64], address[16];
	int rest = 0;

	if (sscanf(line, "delay %llu", &hca_delay_us) == 1)
		return 0;
	if (sscanf(line, "add %u %63s %u", &slot, word, &parent) >= 2)
		return add(slot, word, (struct hca_options){ .physical = in_slot(parent) });
	if (sscanf(line, "add-with-cable %u %63s %u", &slot, word, &parent) >= 2)
		return add(slot, word, (struct hca_options){ .physical = in_slot(parent), .has_cable = true });
	if (sscanf(line, "add-on-pci %u %63s %15s", &slot, word, address) == 3)
		return add_on_pci(slot, word, address);
	if (sscanf(line, "%63s %u", word, &slot) != 2 || !in_slot(slot))
		return -ENODEV;
	hca = slots[slot];
	if (sscanf(line, "packets %u %llu %llu", &slot, &hca->received_packets, &hca->transmitted_packets) == 3)
		return 0;
	if (sscanf(line, "link %u %u %u", &slot, &hca->state, &hca->physical_state) == 3)
		return 0;
	if (sscanf(line, "link-errors %u %u %u", &slot, &hca->link_downed, &hca->link_error_recovery) == 3)
		return 0;
	if (sscanf(line, "switch %u %llx %u %n", &slot, &hca->far.guid, &hca->far.port, &rest) == 3) {
		strscpy_pad(hca->far.description, line + rest, sizeof(hca->far.description));
		return 0;
	}
	if (sscanf(line, "silent %u %u", &slot, &hca->far.silent) == 2)
		return 0;
	if (sscanf(line, "hang %u %llu", &slot, &hca->hang) == 2) {
		wake_up_all(&hca_released);
		return 0;
	}
	if (strcmp(word, "remove"))
		return -EINVAL;
	hca_remove(hca);
	slots[slot] = NULL;
	return 0;
}

static int control_show(struct seq_file *out, void *unused)
{
	seq_printf(out, "commands %lld\nwaiting %lld\n", atomic64_read(&hca_commands), atomic64_read(&hca_waiting));
	hca_show_datagrams(out);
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
	int err = platform_driver_register(&driver);

	if (!err)
		proc_create("lab_hca", 0644, NULL, &control_ops);
	return err;
}

static void __exit lab_hca_exit(void)
{
	remove_proc_entry("lab_hca", NULL);
	for (int slot = ARRAY_SIZE(slots) - 1; slot >= 0; slot--)
		if (slots[slot])
			hca_remove(slots[slot]);
	platform_driver_unregister(&driver);
}

module_init(lab_hca_init);
module_exit(lab_hca_exit);
MODULE_DESCRIPTION("A stand-in for hundreds of mlx5 functions, for otelrdma's tests");
MODULE_LICENSE("GPL");
