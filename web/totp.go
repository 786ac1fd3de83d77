package web

const totpPath = "/account/two-step"
