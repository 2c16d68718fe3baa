from tracer.cli.serve.command import serve

serve(prog_name="tracer serve")
