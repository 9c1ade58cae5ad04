"""The server: REST routes and WebSockets over the service layer."""
