package query

import (
	"context"

	"peerlens/auth"
	"peerlens/internal/core/event"
)

// Request is a kind of read, for Refuse.
type Request struct {
	action  string
	needs   auth.Scope
	purpose event.Purpose
}

// The kinds of read whose requests have to be decoded.
var (
	QuestionRequest   = Request{actionAsk, auth.ReadAggregates, event.PartnerFacingAnalytics}
	FunnelRequest     = Request{actionFunnel, auth.ReadAggregates, event.PartnerFacingAnalytics}
	RetentionRequest  = Request{actionRetention, auth.ReadAggregates, event.PartnerFacingAnalytics}
	PathsRequest      = Request{actionPaths, auth.ReadAggregates, event.PartnerFacingAnalytics}
	ExperimentRequest = Request{actionExperiment, auth.ReadAggregates, event.PartnerFacingAnalytics}
	ExplainRequest    = Request{actionExplain, auth.ReadAggregates, event.PartnerFacingAnalytics}
	TilesRequest      = Request{actionTiles, auth.ReadAggregates, event.PartnerFacingAnalytics}
	PullRequest       = Request{actionPull, auth.ExportRows, event.ServiceDelivery}
	SubjectRequest    = Request{actionSubject, auth.ReadRows, event.ServiceDelivery}
	AcrossRequest     = Request{actionAcross, auth.AskAcross, ""}
)

// Refuse audits a request that could not even be decoded or begun, and returns the error to answer with:
// cause, if the caller may make such a read at all.
func (s *Service) Refuse(ctx context.Context, p auth.Principal, kind Request, projectID string, cause error) error {
	r := read{action: kind.action, projectID: projectID, needs: kind.needs, purpose: kind.purpose, invalid: cause}
	return s.gate(ctx, p, r, func(*scope) error { return cause })
}
