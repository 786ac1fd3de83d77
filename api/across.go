package api

func (s *Server) acrossRoutes() []route { return nil }
