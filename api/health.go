package api

func (s *Server) healthRoutes() []route { return nil }
