package web

import "peerlens/auth"

func (c *Console) journeyRoutes() []route {
	return []route{
		{get, inProject + "/funnel", auth.ReadAggregates, c.showFunnel, navEntry{"Analytics", "Funnel", "funnel"}},
		{get, inProject + "/retention", auth.ReadAggregates, c.showRetention, navEntry{"Analytics", "Retention", "repeat"}},
		{get, inProject + "/benchmarks", auth.ReadBenchmarks, c.showBenchmarks, navEntry{"Analytics", "Benchmarks", "scale"}},
		{post, inProject + "/benchmarks/opt-out", auth.Configure, c.setBenchmarkOptOut, navEntry{}},
	}
}
