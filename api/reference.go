package api

func (s *Server) referenceRoutes() []route { return nil }
