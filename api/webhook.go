package api

func (s *Server) webhookRoutes() []route { return nil }
