"""The checks that every change passes before it is published."""
