package api

func (s *Server) schemaRoutes() []route { return nil }
