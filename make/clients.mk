# The client matrix. Each client comes from its own registry, at the version pinned in
# requirements.txt, package.json, tests/clients/go/go.mod, tests/harness/pom.xml or
# tests/clients/connect-pom.xml.
.PHONY: test-clients client-drivers connect-jars go-modules node-modules

test-clients: test-packages all venv client-drivers ## Run seven Kafka clients, Streams and Connect against the broker
	$(PYTEST) tests/clients $(PYTEST_ARGS)

client-drivers: build/clients/Driver.class build/clients/go-driver connect-jars node-modules

build/clients/Driver.class: $(wildcard tests/clients/java/*.java) build/kafka/.installed
	javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path -proc:none -Werror -cp 'build/kafka/lib/*' \
		-d $(@D) $(filter %.java,$^)

build/clients/go-driver: $(wildcard tests/clients/go/*)
	scripts/go.sh go -C tests/clients/go build -buildvcs=false -o $(CURDIR)/$@ .

connect-jars: build/connect/.installed

build/connect/.installed: tests/clients/connect-pom.xml
	@$(INSTALL) java
	rm -rf $(@D)
	mvn --quiet --batch-mode -f $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$(@D)
	@touch $@

go-modules:
	scripts/go.sh go -C tests/clients/go mod download

node-modules: node_modules/.package-lock.json

node_modules/.package-lock.json: package-lock.json
	@$(INSTALL) node
	npm ci --silent --no-audit --no-fund --ignore-scripts
