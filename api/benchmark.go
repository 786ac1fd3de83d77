package api

func (s *Server) benchmarkRoutes() []route { return nil }
