package api

func (s *Server) subjectRoutes() []route { return nil }
