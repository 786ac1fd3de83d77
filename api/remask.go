package api

func (s *Server) remaskRoutes() []route { return nil }
