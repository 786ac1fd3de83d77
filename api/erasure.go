package api

func (s *Server) erasureRoutes() []route { return nil }
