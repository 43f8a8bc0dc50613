global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # List each instance, not a load balancer: an instance counts only its own requests.
  - job_name: holdfast
    static_configs:
      - targets: ["localhost:7200"]
    # If holdfast has an API key:
    # authorization:
    #   credentials_file: /etc/prometheus/holdfast-api-key
