package api

func (s *Server) tokenRoutes() []route { return nil }
