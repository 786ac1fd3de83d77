package api

func (s *Server) lifecycleRoutes() []route { return nil }
