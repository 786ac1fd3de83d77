package api

func (s *Server) questionRoutes() []route { return nil }
