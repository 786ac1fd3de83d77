-- +goose Up
-- One row: how the operator dresses the console. An empty value keeps the product's own.
CREATE TABLE brand (
    name        TEXT NOT NULL,
    color       TEXT NOT NULL, -- #rrggbb
    logo        TEXT NOT NULL, -- base64
    logo_type   TEXT NOT NULL,
    logo_digest TEXT NOT NULL
);
INSERT INTO brand VALUES ('', '', '', '', '');
