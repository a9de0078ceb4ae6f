"""The three dashboards, and the server that shows them."""

# How the server tells its kernels what visitors may open.
FOLDER_VARIABLE = "SIGKIT_DASHBOARD_FOLDER"
GENOME_VARIABLE = "SIGKIT_DASHBOARD_GENOME"
