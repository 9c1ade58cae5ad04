"""What people do with remediations: select, edit and dismiss them, and review their changes."""
