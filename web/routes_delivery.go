package web

import (
	"slices"

	"peerlens/auth"
)

func (c *Console) deliveryRoutes() []route { return slices.Concat(c.webhookRoutes(), c.exportRoutes()) }

func (c *Console) webhookRoutes() []route {
	const all, one = inProject + "/webhooks", inProject + "/webhooks/:webhook"
	return []route{
		{get, all, auth.Configure, c.listWebhooks, navEntry{"Data", "Webhooks", "send"}},
		{get, all + "/new", auth.Configure, c.showWebhookForm, navEntry{}},
		{post, all + "/new", auth.Configure, c.createWebhook, navEntry{}},
		{get, one, auth.Configure, c.showWebhook, navEntry{}},
		{get, one + "/settings", auth.Configure, c.showWebhookSettings, navEntry{}},
		{post, one + "/settings", auth.Configure, c.updateWebhook, navEntry{}},
		{post, one + "/pause", auth.Configure, c.pauseWebhook, navEntry{}},
		{post, one + "/rotate", auth.Configure, c.rotateWebhook, navEntry{}},
		{post, one + "/delete", auth.Configure, c.deleteWebhook, navEntry{}},
		{post, one + "/test", auth.Configure, c.testWebhook, navEntry{}},
		{post, one + "/batches/:batch/resend", auth.Configure, c.resendWebhookBatch, navEntry{}},
		{get, one + "/recover", auth.Configure, c.showWebhookRecovery, navEntry{}},
		{post, one + "/resend", auth.Configure, c.resendWebhookDropped, navEntry{}},
		{post, one + "/replay", auth.Configure, c.replayWebhook, navEntry{}},
		{post, one + "/replay/stop", auth.Configure, c.stopWebhookReplay, navEntry{}},
	}
}

func (c *Console) exportRoutes() []route {
	const all, one, buckets = inProject + "/exports", inProject + "/exports/:export", inProject + "/exports/destinations"
	return []route{
		{get, all, auth.ReadRows, c.listExports, navEntry{"Data", "Exports", "download"}},
		{post, all, auth.ReadRows, c.createExport, navEntry{}},
		{get, all + "/download", auth.ReadRows, c.downloadExportRange, navEntry{}},
		{get, one, auth.ReadRows, c.showExport, navEntry{}},
		{post, one + "/cancel", auth.ReadRows, c.cancelExport, navEntry{}},
		{post, one + "/delete", auth.ReadRows, c.deleteExport, navEntry{}},
		{get, buckets + "/new", auth.Configure, c.showExportDestinationForm, navEntry{}},
		{post, buckets + "/new", auth.Configure, c.createExportDestination, navEntry{}},
		{get, buckets + "/:destination", auth.Configure, c.showExportDestination, navEntry{}},
		{post, buckets + "/:destination", auth.Configure, c.updateExportDestination, navEntry{}},
		{post, buckets + "/:destination/delete", auth.Configure, c.deleteExportDestination, navEntry{}},
	}
}
