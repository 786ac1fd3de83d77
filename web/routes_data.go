package web

import "peerlens/auth"

func (c *Console) dataRoutes() []route {
	return []route{
		{get, inProject + "/start", auth.ReadSettings, c.showStart, navEntry{"Data", "Send events", "plus"}},
		{post, inProject + "/start", auth.Configure, c.makeStartKey, navEntry{}},
		{get, inProject + "/start/arrival", auth.ReadRows, c.pollStart, navEntry{}},

		{get, inProject + "/live", auth.ReadRows, c.showLive, navEntry{"Data", "Live events", "activity"}},
		{get, inProject + "/live/events", auth.ReadRows, c.pollLive, navEntry{}},

		{get, inProject + "/health", auth.ReadUsage, c.showHealth, navEntry{"Data", "Data health", "check"}},
		{get, inProject + "/health/review", auth.Configure, c.showHealthReview, navEntry{}},
		{post, inProject + "/health/review", auth.Configure, c.changeHealthReview, navEntry{}},
		{post, inProject + "/health/review/alert", auth.Configure, c.setHealthAlert, navEntry{}},
		{post, inProject + "/health/review/alert/stop", auth.Configure, c.stopHealthAlert, navEntry{}},

		{get, inProject + "/schemas", auth.ReadSettings, c.listSchemas, navEntry{"Data", "Schemas", "list"}},
		{get, inProject + "/schemas/version", auth.ReadSettings, c.showSchema, navEntry{}},
		{get, inProject + "/schemas/new", auth.Configure, c.draftSchema, navEntry{}},
		{post, inProject + "/schemas/new", auth.Configure, c.submitSchema, navEntry{}},
		{post, inProject + "/schemas/strict", auth.Configure, c.setSchemaStrictness, navEntry{}},

		{get, inProject + "/rules", auth.Configure, c.showRules, navEntry{"Data", "Mask rules", "shield"}},
		{post, inProject + "/rules", auth.Configure, c.addRule, navEntry{}},
		{post, inProject + "/rules/remove", auth.Configure, c.removeRule, navEntry{}},
		{get, inProject + "/rules/try", auth.Configure, c.showRuleTrial, navEntry{}},
		{post, inProject + "/rules/try", auth.Configure, c.runRuleTrial, navEntry{}},
		{get, inProject + "/rules/remask", auth.Configure, c.showRuleRemasks, navEntry{}},
		{post, inProject + "/rules/remask", auth.Configure, c.startRuleRemask, navEntry{}},
	}
}
