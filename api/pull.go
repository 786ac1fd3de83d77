package api

func (s *Server) pullRoutes() []route { return nil }
