.PHONY: demo

demo: all ## Replicate a file through a stalled follower and a killed leader (FILE=... for your own)
	@python3 -u -m tools.demo build/tidemark $(if $(FILE),"$(FILE)")
