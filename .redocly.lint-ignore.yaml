# The dashboard is a folder of files with relative links: it lives at /ui/, and /ui only redirects.
openapi.yaml:
  no-path-trailing-slash:
    - '#/paths/~1ui~1'
  operation-2xx-response:
    - '#/paths/~1ui/get/responses'
