package api

func (s *Server) funnelRoutes() []route { return nil }
