package api

func (s *Server) usageRoutes() []route { return nil }
