"""The command line, notebook runs, reports and dashboards."""
